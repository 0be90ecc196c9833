# Sends ten tasks to "jobs", without waiting for one outcome before the next task.
from proton import Message
from proton.handlers import MessagingHandler
from proton.reactor import Container


class Sender(MessagingHandler):
    sent = settled = completed = 0

    def on_start(self, event):
        event.container.create_sender(event.container.connect("amqp://127.0.0.1:5672"), "jobs")

    def on_sendable(self, event):
        while event.sender.credit and self.sent < 10:
            event.sender.send(Message(f"{self.sent}.png"))
            self.sent += 1

    def on_accepted(self, event):
        self.completed += 1

    def on_rejected(self, event):
        if error := event.delivery.remote.condition:
            print("failed:", error.description)

    def on_settled(self, event):
        self.settled += 1
        if self.settled == 10:
            print(self.completed, "of 10 completed")
            event.connection.close()


Container(Sender()).run()
