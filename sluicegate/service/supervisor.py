"""Keeps several workers running, and stops them together."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from multiprocessing.process import BaseProcess

import structlog

from sluicegate.core import InputError
from sluicegate.events import logs
from sluicegate.policies.reloading import POLL_SECONDS, LivePolicies
from sluicegate.policies.tenants import PolicySet
from sluicegate.service.listeners import Listeners
from sluicegate.service.worker import STOP_SIGNALS, Worker

EARLIER_POLICIES = 64

log = structlog.get_logger()


class Supervisor:
    def __init__(self, worker: Worker, policies: LivePolicies, listeners: Listeners) -> None:
        self._worker = worker
        self._policies = policies
        self._listeners = listeners
        self._context = multiprocessing.get_context("fork")
        self._ready = self._context.Semaphore(0)
        # Only this process keeps the writing end, so workers read end-of-file if it is killed.
        self._lifeline, self._lifeline_end = os.pipe()
        # Only a worker has the detectors to tell whether a policy can be served.
        self._earlier: deque[PolicySet] = deque(maxlen=EARLIER_POLICIES)
        self._stopping = False

    def run(self, announce: Callable[[], None]) -> int:
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, lambda *_: setattr(self, "_stopping", True))
        processes = [self._start(number) for number in range(len(self._listeners.proxy))]
        try:
            if not self._all_ready(processes):
                return 0 if self._stopping else 2
            announce()
            self._watch(processes)
            return 0
        finally:
            self._listeners.close()
            for process in processes:
                process.terminate()
            for process in processes:
                process.join()
            logs.flush()

    def _all_ready(self, processes: list[BaseProcess]) -> bool:
        for _ in processes:
            while not self._ready.acquire(timeout=POLL_SECONDS):
                if self._stopping or not all(process.is_alive() for process in processes):
                    return False
        return True

    def _watch(self, processes: list[BaseProcess]) -> None:
        while not self._stopping:
            # Followed here too, so that a new worker starts from the last good policy.
            before = self._policies.current
            if self._policies.poll(self._listeners.check):
                self._earlier.appendleft(before)
            for number, process in enumerate(processes):
                if not process.is_alive():
                    log.error("worker_restarted", worker=number, exit_code=process.exitcode)
                    self._worker.tallies.forget(number)
                    processes[number] = self._start(number)
            time.sleep(POLL_SECONDS)

    def _start(self, number: int) -> BaseProcess:
        process = self._context.Process(target=self._work, args=(number,))
        process.start()
        return process

    def _work(self, number: int) -> None:
        os.close(self._lifeline_end)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=self._stop_if_orphaned, daemon=True).start()
        try:
            self._worker.run(number, self._ready.release, self._earlier)
        except InputError as error:
            sys.exit(f"sluicegate: {error}")

    def _stop_if_orphaned(self) -> None:
        os.read(self._lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)
