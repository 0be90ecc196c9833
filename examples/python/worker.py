# Takes tasks from "jobs", four at a time.
import sys
from concurrent.futures import ThreadPoolExecutor

from proton import Condition
from proton.handlers import MessagingHandler
from proton.reactor import ApplicationEvent, Container, EventInjector


def resize(file):
    if not file.endswith(".png"):
        raise ValueError(f"{file} is not an image")
    sys.stdout.write(f"resized {file}\n")


class Worker(MessagingHandler):
    def __init__(self):
        super().__init__(prefetch=4, auto_accept=False)
        self.threads, self.injector, self.deliveries = ThreadPoolExecutor(4), EventInjector(), {}

    def on_start(self, event):
        event.container.selectable(self.injector)
        connection = event.container.connect("amqp://127.0.0.1:5672")
        event.container.create_receiver(connection, "jobs?queue=default&tasks=4")

    def on_message(self, event):
        work = self.threads.submit(resize, event.message.body)
        self.deliveries[work] = event.delivery
        work.add_done_callback(lambda work: self.injector.trigger(ApplicationEvent("done", subject=work)))

    def on_done(self, event):
        delivery, error = self.deliveries.pop(event.subject), event.subject.exception()
        if error:
            delivery.local.condition = Condition("app:bad-file", str(error))
            self.reject(delivery)
        else:
            self.accept(delivery)


Container(Worker()).run()
