"""Faust's Kafka transport, with a fetch wait that does not stall a saga."""

from typing import Any

from faust.transport.drivers import aiokafka as driver

from ordersaga_kit.consumer import FETCH_WAIT_MS


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS  # Faust passes 1,500, and has no setting
        return consumer


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


class Transport(driver.Transport):
    Consumer = _Consumer
