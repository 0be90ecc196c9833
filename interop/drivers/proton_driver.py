"""Drives one Qpid Proton connection: commands on stdin, events on stdout.

Both are JSON lines, which ../protocol_test.go defines.
"""

import hashlib
import json
import os
import sys
import threading

from proton import Condition, Delivery, Link, Message, SSLDomain, Terminus, symbol
from proton.handlers import MessagingHandler
from proton.reactor import ApplicationEvent, Container, EventInjector, LinkOption

STATES = {
    "accepted": Delivery.ACCEPTED,
    "rejected": Delivery.REJECTED,
    "released": Delivery.RELEASED,
    "modified": Delivery.MODIFIED,
}


def report(kind, link=None, **fields):
    print(json.dumps({"kind": kind, "link": link.name if link else "", **fields}), flush=True)


def with_symbol_keys(fields):
    return {symbol(key): value for key, value in fields.items()} if fields else None


def error_fields(condition):
    if condition is None:
        return None
    return {"condition": condition.name, "description": condition.description, "info": condition.info or None}


def ssl_domain(connect):
    if "ca_file" not in connect:
        return None
    domain = SSLDomain(SSLDomain.MODE_CLIENT)
    domain.set_trusted_ca_db(connect["ca_file"])
    domain.set_peer_authentication(SSLDomain.VERIFY_PEER_NAME)
    if "cert_file" in connect:
        domain.set_credentials(connect["cert_file"], connect["key_file"], None)
    return domain


class Options(LinkOption):
    def __init__(self, options):
        self.options = options

    def apply(self, link):
        link.properties = with_symbol_keys(self.options.get("properties"))
        if self.options.get("presettled"):
            link.snd_settle_mode = Link.SND_SETTLED
        if self.options.get("settle_second"):
            link.rcv_settle_mode = Link.RCV_SECOND
        if self.options.get("dynamic"):
            (link.target if link.is_sender else link.source).dynamic = True


class Driver(MessagingHandler):
    def __init__(self):
        super().__init__(prefetch=0, auto_accept=False)
        self.container = Container(self)
        self.connection = None
        self.links = {}
        self.unsettled = {}  # deliveries to us, by link name and message id
        self.draining = set()

    def run(self):
        injector = EventInjector()
        self.container.selectable(injector)

        def read_commands():
            for line in sys.stdin.buffer:
                injector.trigger(ApplicationEvent("command", subject=json.loads(line)))
            os._exit(0)  # the test is gone

        threading.Thread(target=read_commands, daemon=True).start()
        self.container.run()

    def on_command(self, event):
        command = event.subject
        getattr(self, "do_" + command.pop("verb"))(**command)

    def do_connect(self, connect):
        silence = connect.get("max_silence")
        self.connection = self.container.connect(
            ("amqps://" if "ca_file" in connect else "") + connect["address"],
            ssl_domain=ssl_domain(connect),
            user=connect.get("user"),
            password=connect.get("password"),
            reconnect=False,
            sasl_enabled=not connect.get("no_sasl"),
            heartbeat=silence and silence / 1000,
        )

    def do_attach_sender(self, link, attach=None):
        self.attach(self.container.create_sender, link, attach or {})

    def do_attach_receiver(self, link, attach):
        self.attach(self.container.create_receiver, link, attach)

    def attach(self, create, name, options):
        self.links[name] = create(self.connection, options.get("address"), name=name, options=Options(options))

    def do_send(self, link, message):
        out = Message(
            id=message["id"],
            address=message.get("to"),
            reply_to=message.get("reply_to"),
            correlation_id=message.get("correlation_id"),
            body=message.get("text"),
        )
        if "data_file" in message:
            with open(message["data_file"], "rb") as file:
                out.body, out.inferred = file.read(), True
        self.links[link].send(out, tag=message["id"])

    def do_grant(self, link, credit):
        self.links[link].drain_mode = False
        self.links[link].flow(credit)

    def do_drain(self, link):
        self.draining.add(link)
        self.links[link].drain(0)

    def do_settle(self, link, id, outcome):
        delivery = self.unsettled.pop((link, id))
        if error := outcome.get("error"):
            delivery.local.condition = Condition(
                error["condition"], error["description"], with_symbol_keys(error.get("info"))
            )
        delivery.local.failed = outcome.get("delivery_failed", False)
        delivery.local.undeliverable = outcome.get("undeliverable_here", False)
        delivery.local.annotations = with_symbol_keys(outcome.get("annotations"))
        delivery.update(STATES[outcome["state"]])
        if delivery.link.rcv_settle_mode == Link.RCV_SECOND:
            delivery.message_id = id
        else:
            delivery.settle()

    def do_detach(self, link):
        self.links[link].close()

    def on_connection_opened(self, event):
        report("opened")

    # The handler's own on_connection_error is not called for amqp:connection:forced.
    def on_connection_remote_close(self, event):
        report("closed", error=error_fields(event.connection.remote_condition))
        event.connection.close()

    def on_disconnected(self, event):
        report("closed", error=error_fields(event.transport.condition))

    def on_link_opened(self, event):
        link = event.link
        node = link.remote_target if link.is_sender else link.remote_source
        if node.type != Terminus.UNSPECIFIED:
            report("attached", link, address=node.address)

    def on_link_error(self, event):
        report("detached", event.link, error=error_fields(event.link.remote_condition))

    def on_link_closed(self, event):
        report("detached", event.link)

    def on_link_flow(self, event):
        link = event.link
        if link.name in self.draining and not link.draining():
            self.draining.remove(link.name)
            report("drained", link)

    def on_message(self, event):
        message = event.message
        self.unsettled[event.link.name, message.id] = event.delivery
        fields = {
            "id": message.id,
            "to": message.address,
            "reply_to": message.reply_to,
            "correlation_id": message.correlation_id,
        }
        if isinstance(message.body, str):
            fields["text"] = message.body
        elif message.body is not None:
            fields["data_sha256"] = hashlib.sha256(message.body).hexdigest()
        report("message", event.link, message=fields)

    def on_settled(self, event):
        if event.link.is_receiver:
            report("settled", event.link, id=event.delivery.message_id)
            event.delivery.settle()

    def on_outcome(self, event):
        delivery = event.delivery
        remote = delivery.remote
        outcome = {
            "state": str(delivery.remote_state).lower(),
            "error": error_fields(remote.condition),
            "delivery_failed": remote.failed,
            "undeliverable_here": remote.undeliverable,
            "annotations": remote.annotations or None,
        }
        report("outcome", event.link, id=delivery.tag, outcome=outcome)
        if not delivery.settled:
            delivery.settle()  # in mode second, the router waits for us

    on_accepted = on_rejected = on_released = on_outcome  # the last gets "modified" too


Driver().run()
