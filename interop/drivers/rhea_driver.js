// Drives one rhea connection: commands on stdin, events on stdout.
// Both are JSON lines, which ../protocol_test.go defines.
'use strict';

const crypto = require('node:crypto');
const fs = require('node:fs');
const readline = require('node:readline');
const rhea = require('rhea');

const SETTLED = 1; // snd_settle_mode
const SECOND = 1; // rcv_settle_mode

let connection;
const links = new Map(); // by name
const queues = new Map(); // by sender: the messages that wait for credit
const unsettled = new Map(); // deliveries to us, by link name and message id

function report(kind, link, fields) {
  console.log(JSON.stringify({ kind, link: link?.name, ...fields }));
}

function errorFields(error) {
  return error && { condition: error.condition, description: error.description, info: error.info };
}

function linkOptions(name, node, attach) {
  return {
    name,
    [node]: { address: attach.address, dynamic: attach.dynamic },
    properties: attach.properties,
    snd_settle_mode: attach.presettled ? SETTLED : undefined,
    rcv_settle_mode: attach.settle_second ? SECOND : undefined,
  };
}

// rhea throws if it is given more than its session can hold.
function sendQueued(sender) {
  const queue = queues.get(sender);
  while (queue.length > 0 && sender.sendable()) {
    const message = queue.shift();
    sender.send(message).messageId = message.message_id;
  }
}

function transportOptions({ address, ca_file, cert_file, key_file, websocket }) {
  const [host, port] = address.split(':');
  const read = (file) => file && fs.readFileSync(file);
  const tls = { ca: read(ca_file), cert: read(cert_file), key: read(key_file) };
  if (websocket) {
    const url = `${ca_file ? 'wss' : 'ws'}://${address}`;
    return { connection_details: rhea.websocket_connect(require('ws'))(url, ['binary', 'AMQPWSB10', 'amqp'], tls) };
  }
  return ca_file ? { host, port, transport: 'tls', ...tls } : { host, port };
}

function saslOptions({ no_sasl, user, password, cert_file }) {
  if (no_sasl) return {};
  if (cert_file) {
    const sasl_mechanisms = rhea.sasl.client_mechanisms();
    sasl_mechanisms.enable_external();
    return { sasl_mechanisms };
  }
  return { username: user ?? 'anonymous', password }; // a name alone selects SASL ANONYMOUS
}

const commands = {
  connect({ connect }) {
    connection = rhea.connect({
      ...transportOptions(connect),
      ...saslOptions(connect),
      reconnect: false,
      idle_time_out: connect.max_silence && connect.max_silence / 2, // rhea waits twice as long
    });
  },
  attach_sender({ link, attach = {} }) {
    const sender = connection.open_sender(linkOptions(link, 'target', attach));
    links.set(link, sender);
    queues.set(sender, []);
  },
  attach_receiver({ link, attach }) {
    const options = { ...linkOptions(link, 'source', attach), credit_window: 0, autoaccept: false };
    links.set(link, connection.open_receiver(options));
  },
  send({ link, message: { id, to, reply_to, correlation_id, text, data_file } }) {
    const body = data_file ? rhea.message.data_section(fs.readFileSync(data_file)) : text;
    queues.get(links.get(link)).push({ message_id: id, to, reply_to, correlation_id, body });
    sendQueued(links.get(link));
  },
  grant({ link, credit }) {
    links.get(link).drain = false;
    links.get(link).add_credit(credit);
  },
  drain({ link }) {
    links.get(link).drain_credit();
  },
  settle({ link, id, outcome }) {
    const delivery = unsettled.get(`${link} ${id}`);
    unsettled.delete(`${link} ${id}`);
    const { error, delivery_failed, undeliverable_here, annotations } = outcome;
    ({
      accepted: () => delivery.accept(),
      released: () => delivery.release(),
      rejected: () => delivery.reject(error),
      modified: () => delivery.modified({ delivery_failed, undeliverable_here, message_annotations: annotations }),
    })[outcome.state]();
  },
  detach({ link }) {
    links.get(link).close();
  },
};

rhea.on('connection_open', () => report('opened'));
for (const event of ['connection_close', 'disconnected']) {
  // rhea announces a close ahead of the outcomes that arrived in the same read.
  rhea.on(event, () => setImmediate(report, 'closed', null, { error: errorFields(connection.error) }));
}

for (const [role, node] of [['sender', 'target'], ['receiver', 'source']]) {
  rhea.on(`${role}_open`, ({ [role]: link }) => {
    // A null terminus, which means a refusal, has no fields.
    if (link[node] && 'address' in link[node]) report('attached', link, { address: link[node].address });
  });
  rhea.on(`${role}_close`, ({ [role]: link }) => report('detached', link, { error: errorFields(link.error) }));
}

rhea.on('sendable', ({ sender }) => sendQueued(sender));
rhea.on('receiver_drained', ({ receiver }) => report('drained', receiver));

rhea.on('message', ({ receiver, delivery, message }) => {
  const { message_id: id, to, reply_to, correlation_id, body } = message;
  delivery.messageId = id;
  unsettled.set(`${receiver.name} ${id}`, delivery);
  const content = body?.content
    ? { data_sha256: crypto.createHash('sha256').update(body.content).digest('hex') }
    : { text: body };
  report('message', receiver, { message: { id, to, reply_to, correlation_id, ...content } });
});

rhea.on('settled', ({ receiver, delivery }) => {
  if (receiver) report('settled', receiver, { id: delivery.messageId });
});

function onOutcome({ sender, delivery }) {
  const state = delivery.remote_state;
  const outcome = {
    state: state.constructor.composite_type,
    error: errorFields(state.error),
    delivery_failed: state.delivery_failed,
    undeliverable_here: state.undeliverable_here,
    annotations: state.message_annotations,
  };
  report('outcome', sender, { id: delivery.messageId, outcome });
  if (!delivery.remote_settled) delivery.update(true); // in mode second, the router waits for us
  setImmediate(sendQueued, sender); // by then the session has room again
}
for (const event of ['accepted', 'rejected', 'released']) rhea.on(event, onOutcome); // the last gets "modified" too

readline
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const command = JSON.parse(line);
    commands[command.verb](command);
  })
  .on('close', () => process.exit()); // the test is gone
