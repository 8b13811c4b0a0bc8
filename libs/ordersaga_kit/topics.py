"""Creates a flow's topics. Every process does, so none has to start first."""

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from ordersaga_contracts.flow import DEAD_LETTERS, Flow
from ordersaga_kit.settings import Settings

MESSAGE_BYTES = 2**20 - 256  # Kafka's default limit, less a record's framing
# Room for a message of Kafka's default size and the headers that say what was wrong with it.
DEAD_LETTER_BYTES = 2 * 2**20


async def ensure_topics(flow: Flow, settings: Settings) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=settings.kafka, request_timeout_ms=10_000)
    try:
        await admin.start()
        existing = set(await admin.list_topics())
        replicas = min(len((await admin.describe_cluster())["brokers"]), 3)
        roomy = {"max.message.bytes": str(DEAD_LETTER_BYTES)}
        wanted = [
            *(NewTopic(settings.prefixed(t), settings.partitions, replicas) for t in flow.topics()),
            NewTopic(settings.prefixed(DEAD_LETTERS), 1, replicas, topic_configs=roomy),
        ]
        if missing := [topic for topic in wanted if topic.name not in existing]:
            response = await admin.create_topics(missing)
            for topic, code, *_ in response.topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    raise for_code(code)(topic)
    finally:
        await admin.close()
