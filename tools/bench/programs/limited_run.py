"""Judges the workload with the given model record and options, and prints the wall and CPU seconds that it took."""

import json
import sys
import time

from rubric_engine import Model, RubricEngine

engine = RubricEngine(model=Model.model_validate_json(sys.argv[1]), **json.loads(sys.argv[2]))
wall, cpu = time.perf_counter(), time.process_time()
engine.evaluate_many("rubric.json", "input.jsonl")
print(time.perf_counter() - wall, time.process_time() - cpu)
