import pytest

from tests.support.world import World


@pytest.fixture
async def world():
    world = World()
    world.stock.put("A", 10)
    yield world
    world.close()
