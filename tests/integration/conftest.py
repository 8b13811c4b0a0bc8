import pytest

from tests.support.servers import docker_servers, local_servers, use_docker


@pytest.fixture(scope="session")
async def servers(tmp_path_factory):
    """One real Kafka and one real MongoDB, as the settings that point a stack at them."""
    started = (
        docker_servers() if use_docker() else local_servers(tmp_path_factory.mktemp("servers"))
    )
    async with started as settings:
        yield settings
