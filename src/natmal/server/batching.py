"""Answering concurrent requests together.

The model runs on one thread, and the event loop stays free for HTTP. Requests that arrive while the model is busy
make up its next batch. So no request waits for a timer, and batches grow with the load.
"""

import asyncio
import dataclasses
import itertools
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import ClientDisconnect

from natmal.errors import InputError
from natmal.server.bodies import Question
from natmal.server.replies import Refusal, json_bytes

_BATCH_BYTES = 1 << 18  # a couple of thousand short texts; more would add delay and no speed
_SECONDS_BETWEEN_CHECKS = 0.25  # of whether a waiting request should leave the queue


def answers_to(questions: list[Question]) -> list[bytes]:
    """The body of each answer, from one call of the model. The questions differ only in their inputs."""
    operation, _, options = questions[0]
    inputs = [each for question in questions for each in question.inputs]
    results = iter(operation.run(inputs, options) if inputs else [])
    shares = (list(itertools.islice(results, len(question.inputs))) for question in questions)
    return [json_bytes({operation.results_field: share}) for share in shares]


def _outcomes_of(questions: list[Question]) -> list[bytes | Refusal]:
    """If a batch fails, each question is asked alone, and only the one at fault fails."""
    try:
        return [*answers_to(questions)]
    except Exception as error:
        if len(questions) == 1:
            return [Refusal(422, str(error)) if isinstance(error, InputError) else Refusal.for_error(error)]
    return [outcome for question in questions for outcome in _outcomes_of([question])]


@dataclasses.dataclass(eq=False, slots=True)
class _Job:
    question: Question
    size: int
    outcome: asyncio.Future[bytes | Refusal]


class Batcher:
    """The queue in front of a model."""

    def __init__(self, queue_seconds: float) -> None:
        self._queue_seconds = queue_seconds
        self._waiting: list[_Job] = []
        self._model_thread = ThreadPoolExecutor(1, "natmal-model")
        self._runner: asyncio.Task[None] | None = None

    async def answer(self, question: Question, size: int, has_hung_up: Callable[[], Awaitable[bool]]) -> bytes:
        """Wait for the body of the answer. ``size`` is the bytes of the request and of its answer, roughly."""
        job = _Job(question, size, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._run_until_idle())
        deadline = time.monotonic() + self._queue_seconds
        await asyncio.wait([job.outcome], timeout=_SECONDS_BETWEEN_CHECKS)
        while not job.outcome.done():
            is_abandoned = await has_hung_up()
            if (is_abandoned or time.monotonic() > deadline) and job in self._waiting:
                self._waiting.remove(job)
                if is_abandoned:
                    raise ClientDisconnect
                raise Refusal.overloaded(f"the request waited over {self._queue_seconds:g} seconds for the model")
            await asyncio.wait([job.outcome], timeout=_SECONDS_BETWEEN_CHECKS)
        outcome = job.outcome.result()
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    async def _run_until_idle(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            batch = self._take_batch()
            outcomes = await loop.run_in_executor(self._model_thread, _outcomes_of, [job.question for job in batch])
            for job, outcome in zip(batch, outcomes, strict=True):
                job.outcome.set_result(outcome)

    def _take_batch(self) -> list[_Job]:
        """The oldest job, and those with the same route and options that fit beside it."""
        oldest, *others = self._waiting
        batch, self._waiting = [oldest], []
        room = _BATCH_BYTES - oldest.size
        operation, _, options = oldest.question
        for job in others:
            if job.size <= room and job.question.operation is operation and job.question.options == options:
                batch.append(job)
                room -= job.size
            else:
                self._waiting.append(job)
        return batch
