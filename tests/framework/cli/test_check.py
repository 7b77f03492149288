import pytest
from typer.testing import CliRunner

from barwise.cli import app

PLUGIN = """
import barwise as bw

class Honest(bw.Strategy):
    def on_bar(self, market, account):
        account.target(market.universe / 2)

class Leaky(Honest):
    def features(self, bars):
        return {"top": bars.close / bars.close.max()}
"""


def test_every_strategy_is_reported_and_a_failure_fails_the_command(write_run):
    path = write_run("strategies: {bad: {use: 'p.py:Leaky'}, good: {use: 'p.py:Honest'}}")
    path.with_name("p.py").write_text(PLUGIN)
    done = CliRunner().invoke(app, ["check", str(path)])
    bad, good = done.stdout.split("good\n")
    assert "FAILED  features use no later bar" in bad
    assert "the feature 'top' looks ahead" in bad
    assert [line.split()[0] for line in good.splitlines()] == ["ok"] * 6
    assert str(done.exception) == "bad failed the check."

    mended = CliRunner().invoke(
        app, ["check", str(path), "--set", "strategies.bad.use=p.py:Honest"]
    )
    assert mended.exit_code == 0


@pytest.mark.parametrize("command", ["run", "check", "signals"])
def test_a_plugin_that_exits_fails_the_command(write_run, command):
    path = write_run("strategies: {quitter: {use: 'p.py:Honest'}}")
    path.with_name("p.py").write_text(
        PLUGIN.replace("account.target(", "__import__('sys').exit(0) or (")
    )
    done = CliRunner().invoke(app, [command, str(path)])
    assert done.exit_code == 1 and 'p.py", line 6' in str(done.exception)
