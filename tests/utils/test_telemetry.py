import os
import subprocess
import sys


def run(code, **variables):
    """In a new process, without the variables that importing syngraph has set in this one."""
    opt_outs = ("TELEMETRY", "DO_NOT_TRACK", "ERROR_REPORTING")
    inherited = {name: value for name, value in os.environ.items() if not name.endswith(opt_outs)}
    subprocess.run([sys.executable, "-c", code], env=inherited | variables, check=True)


def test_onnx_runtime_stores_no_device_id(tmp_path):
    # The assertion comes first, so that a failing test sends nothing.
    code = "import os, syngraph; assert os.environ['ORT_DISABLE_TELEMETRY']; import onnxruntime"
    run(code, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_the_hubs_client_reports_nothing_even_if_it_was_imported_first(server):
    run(
        "from huggingface_hub import utils; import syngraph; "
        "assert 'torch' not in utils.build_hf_headers()['user-agent']"
    )
    assert not server.requests


def test_a_users_own_choice_stands():
    code = "import os, syngraph; assert os.environ['WANDB_ERROR_REPORTING'] == 'true'"
    run(code, WANDB_ERROR_REPORTING="true")
