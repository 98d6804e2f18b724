"""Runs `fanetd reproduce`, for the manual's page on each paper."""

import shutil

import click

from fanetd_sitl.reproduce.study import Study


def reproduce(paper, out, folder):
    """The paper's tables, by name. Its figures are copied into `folder`."""

    def show(step, done, total):
        click.echo(f"{done} of {total} {step}", err=True)

    findings = Study(paper, False, out, None, show).run()
    for figure in findings.figures:
        shutil.copy(figure, folder)
    return findings.tables
