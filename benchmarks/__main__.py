"""Measures, and rewrites the tables in docs/benchmarks.md and docs/papers."""

import os
import re
from pathlib import Path

import click

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import lab, learning, papers, simulator
from fanetd_sitl.reproduce.papers import PAPERS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
TABLES = {
    "peers": lab.peers,
    "stock": lab.stock,
    "routing": lab.routing,
    "misleading": lab.misleading,
    "costs": lab.costs,
    "agreement": lab.agreement,
    "ardupilot": lab.ardupilot,
    "policies": learning.policies,
    "policy-costs": learning.policy_costs,
    "ablation": simulator.ablation,
    "ns3": simulator.against_ns3,
    "scale": simulator.scale,
}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice([*TABLES, *PAPERS]))
@click.option("--out", type=Path, default="results/bench", help="Keeps finished flights.")
@click.option("--page", type=Path, default=PAGE, help="The page whose tables are rewritten.")
def main(tables, out, page):
    """Measure TABLES, or all of them. An interrupted run resumes."""
    for name in tables or [*TABLES, *PAPERS]:
        click.echo(f"Measuring {name}", err=True)
        if name in PAPERS:
            folder = page.parent / "papers"
            for table, rows in papers.reproduce(name, out, folder).items():
                rewrite(folder / f"{name}.md", table, rows)
        elif rows := TABLES[name](out):
            rewrite(page, name, rows)


def rewrite(page, name, rows):
    header, *body = [f"| {' | '.join(map(str, row))} |" for row in rows]
    table = "\n".join([header, "|---" * len(rows[0]) + "|", *body])
    click.echo(table)
    marked = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda found: f"{found[1]}{table}\n{found[2]}", page.read_text()))


main()
