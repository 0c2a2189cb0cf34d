"""A pytest plugin that prints each failure at once, so that a run that is killed keeps it."""

import pytest


class _Printer:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._print(f"Failure in the {report.when} of {report.head_line}", report.longreprtext)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._print(f"Not collected: {report.nodeid}", report.longreprtext)

    def _print(self, title: str, text: str) -> None:
        writer = self._config.get_terminal_writer()
        writer.line(f"\n____ {title} ____\n{text}")
        writer.flush()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Printer(config))
