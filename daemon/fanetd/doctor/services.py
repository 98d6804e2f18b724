"""Checks of the model and of the link to the ground."""

import asyncio

from fanetd.doctor.finding import Findings, fault, note
from fanetd.doctor.node import Node
from fanetd.errors import UserError
from fanetd.inference.loading import model_file, read_model
from fanetd.inference.trial import try_in_child


def runs_a_model(node: Node) -> bool:
    if status := node.daemon.status:
        return bool(status["model"])
    return bool(node.config.load_stack().model_kind)


def check_model(node: Node) -> Findings:
    mend = "give a sound `model`, or push one; for no-runtime, reinstall onnxruntime and restart"
    if node.daemon.status:
        model = node.daemon.status["model"]
        if model["loading"]:
            yield note("model-loading", "it is still being tried", "run the doctor again")
        elif not model["id"]:
            yield fault("no-model", f"it routes without a {model['kind']} model", mend)
    elif kind := node.config.load_stack().model_kind:
        try:
            asyncio.run(try_in_child(read_model(model_file(kind, node.config.model)), kind))
        except UserError as error:
            yield fault("no-model", error, mend)


def has_a_broker(node: Node) -> bool:
    return bool(node.daemon.status and node.daemon.status["broker"])


def check_broker(node: Node) -> Findings:
    if node.daemon.status and (problem := node.daemon.status["broker"]["problem"]):
        mend = "check the route to the broker, that mosquitto runs there, and `[mqtt]` here"
        yield fault("no-broker", problem, mend)
