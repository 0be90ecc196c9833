// Sends ten tasks to "jobs", without waiting for one outcome before the next task.
const rhea = require('rhea');

const connection = rhea.connect({ host: '127.0.0.1', port: 5672 });
const sender = connection.open_sender('jobs');
let sent = 0, settled = 0, completed = 0;

sender.on('sendable', () => {
  while (sender.sendable() && sent < 10) sender.send({ body: `${sent++}.png` });
});
sender.on('accepted', () => completed++);
sender.on('rejected', ({ delivery }) => console.log('failed:', delivery.remote_state.error?.description));
sender.on('settled', () => {
  if (++settled < 10) return;
  console.log(completed, 'of 10 completed');
  connection.close();
});
