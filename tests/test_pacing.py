import asyncio

from ninefold.pacing import Pacer
from tests.support.postgres import run_aside


def steps_of_a_crowd(size, *, cancelled=()):
    """Each task takes three rounds of the loop after its turn. Gives who did which step, in order."""
    pacer, steps = Pacer(), []

    async def task(number):
        await pacer.wait_for_turn()
        for step in range(3):
            steps.append((number, step))
            await asyncio.sleep(0)

    async def crowds():
        for _ in range(2):  # The second must find the pacer at rest.
            steps.clear()
            tasks = [asyncio.create_task(task(number)) for number in range(size)]
            await asyncio.sleep(0)
            for number in cancelled:
                tasks[number].cancel()
            await asyncio.wait(tasks)
            await asyncio.sleep(0.01)

    run_aside(crowds())
    return steps


def test_a_few_tasks_do_not_wait():
    assert steps_of_a_crowd(8) == [(number, step) for step in range(3) for number in range(8)]


def test_in_a_crowd_the_first_finish_before_the_last_begin_and_a_cancel_holds_nobody_up():
    steps = steps_of_a_crowd(100, cancelled=[50])
    assert [number for number, step in steps if step == 0] == [each for each in range(100) if each != 50]
    assert steps.index((20, 2)) < steps.index((25, 0))
