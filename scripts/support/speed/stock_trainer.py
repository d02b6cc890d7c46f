"""Fine-tune an encoder with transformers' ``Trainer``, as its guides do, and score the test rows.

Run as ``python -m support.speed.stock_trainer DATA ENCODER OUT SAMPLING STEPS``. It prints JSON.
"""

import json
import math
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

from support.speed.timing import rows_of

EPOCHS, BATCH_SIZE = 3, 32


def main(data: str, encoder: str, out: str, sampling: str, steps: str) -> dict[str, float]:
    """With ``steps`` above 0 it stops there, and is good only for a time a step."""
    rows = {split: rows_of(Path(data), split) for split in ("train", "test")}
    labels = sorted({row.labels[0] for row in rows["train"]})
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    train, test = (
        [{**tokenizer(x.text, truncation=True), "label": labels.index(x.labels[0])} for x in own]
        for own in rows.values()
    )
    arguments = TrainingArguments(
        out,
        num_train_epochs=EPOCHS,
        max_steps=int(steps) or -1,
        per_device_train_batch_size=BATCH_SIZE,
        train_sampling_strategy=sampling,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        use_cpu=True,
    )
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(labels))
    trainer = Trainer(model, arguments, train_dataset=train, processing_class=tokenizer)
    done = trainer.train()
    all_steps = EPOCHS * math.ceil(len(train) / BATCH_SIZE)
    figures = {"training": done.metrics["train_runtime"] * all_steps / done.global_step}
    if int(steps):
        return figures
    trainer.save_model()
    saved, found = time.time(), trainer.predict(test)
    accuracy = (found.predictions.argmax(1) == found.label_ids).mean()
    return figures | {"saved": saved, "accuracy": float(accuracy)}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        result = main(*sys.argv[1:])
    print(json.dumps(result))
