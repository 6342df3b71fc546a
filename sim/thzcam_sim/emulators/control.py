"""The hand that changes the sample on a served bench, from another process."""

import json
import socket
from pathlib import Path

from thzcam.acquisition.bench import Bench
from thzcam.errors import DeviceError, Error, InputError
from thzcam.storage.files import StrPath
from thzcam.validation import checked
from thzcam_sim.emulators.instrument import TextInstrument
from thzcam_sim.emulators.wires import LOOPBACK
from thzcam_sim.scenes import SCENES

_TIMEOUT_S = 30


class SampleChanger(TextInstrument):
    """Takes a scene as a JSON string, and answers with an error message, or null."""

    def answer_line(self, line: str) -> str:
        try:
            with self.beam.changing() as virtual:
                virtual.place(str(json.loads(line)))
        except (Error, json.JSONDecodeError) as error:
            return f"{json.dumps(str(error))}\n"
        return "null\n"


@checked()
def place_sample(bench_file: StrPath, scene: str) -> None:
    """Put a scene, or a picture file, on the served bench that `bench_file` describes."""
    port = Bench.load(bench_file).tables.get("sim", {}).get("control_port")
    if port not in range(1, 2**16):
        raise InputError(f"{bench_file} was not written by `thzcam sim serve`.")
    if scene.lower() not in SCENES and Path(scene).suffix:
        scene = str(Path(scene).absolute())
    try:
        with socket.create_connection((LOOPBACK, port), _TIMEOUT_S) as connection:
            connection.sendall(f"{json.dumps(scene)}\n".encode())
            with connection.makefile() as replies:
                problem = json.loads(replies.readline())
    except (OSError, ValueError):
        raise DeviceError(f"The `thzcam sim serve` that wrote {bench_file} has ended.") from None
    if problem:
        raise InputError(problem)
