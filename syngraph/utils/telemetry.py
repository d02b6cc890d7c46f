"""Turning off the usage reports that some dependencies send by default."""

import os
import sys

_OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",  # Also for transformers and hf_xet.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "WANDB_ERROR_REPORTING": "false",
}


def turn_off_telemetry() -> None:
    """Call this before the libraries are imported, which is when they read their variables.

    Workers inherit the variables. One that the user has set is left as it is.
    """
    unset = {name: value for name, value in _OPT_OUTS.items() if name not in os.environ}
    os.environ.update(unset)
    # The user's own code may have imported these already.
    if "ORT_DISABLE_TELEMETRY" in unset and (onnxruntime := sys.modules.get("onnxruntime")):
        onnxruntime.disable_telemetry_events()
    if "HF_HUB_DISABLE_TELEMETRY" in unset and "huggingface_hub.constants" in sys.modules:
        from huggingface_hub import constants

        constants.HF_HUB_DISABLE_TELEMETRY = True
