// Takes tasks from "jobs", four at a time.
const rhea = require('rhea');
const { setTimeout } = require('node:timers/promises');

async function resize(file) {
  await setTimeout(10);
  if (!file.endsWith('.png')) throw new Error(`${file} is not an image`);
  console.log('resized', file);
}

const connection = rhea.connect({ host: '127.0.0.1', port: 5672 });
const member = connection.open_receiver({ source: 'jobs?queue=default&tasks=4', autoaccept: false });

member.on('message', async ({ message, delivery }) => {
  let settle = () => delivery.accept();
  try {
    await resize(message.body);
  } catch (error) {
    settle = () => delivery.reject({ condition: 'app:bad-file', description: error.message });
  }
  setImmediate(settle); // outcomes of one tick can get mixed up
});
