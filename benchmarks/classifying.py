"""Measure what the text classifier costs, with and without the encoder: `python benchmarks/classifying.py RUNS_FOLDER`.

Texts are cut from the recorded runs' tasks, each from a place of its own. Times are CPU time, as medians.
"""

import random
import statistics
import time
from itertools import cycle, islice

import workload
from workload import positive

from tiergate_classifiers.text import Classifier, cached_encoder, load

GOALS = (12, 100)  # words


def milliseconds(classifier: Classifier, text: str) -> float:
    start = time.process_time()
    classifier.classify(text)
    return (time.process_time() - start) * 1000


def main() -> None:
    parser = workload.runs_parser("Measure what the text classifier costs, with and without the encoder.")
    parser.add_argument("--goals", type=positive, default=200, help="texts of each goal's length")
    parser.add_argument("--document", type=positive, default=600_000, help="words in the one long text")
    options = parser.parse_args()
    words, places = [word for run in workload.chosen(options) for word in run["task"].split()], random.Random(0)

    def text(length: int) -> str:
        start = places.randrange(len(words))
        return " ".join(islice(cycle(words), start, start + length))

    encoder = cached_encoder()
    lexical, whole = load(None), encoder and load(encoder)
    print("| Words | With the encoder, ms | Lexical alone, ms | Ratio |\n|--:|--:|--:|--:|")
    for length, count in (*((length, options.goals) for length in GOALS), (options.document, 1)):
        texts = [text(length) for _ in range(count)]
        alone = statistics.median(milliseconds(lexical, one) for one in texts)
        if whole:
            both = statistics.median(milliseconds(whole, one) for one in texts)
            print(f"| {length:,} | {both:,.1f} | {alone:,.1f} | {both / alone:.1f} |")
        else:
            print(f"| {length:,} | not fetched | {alone:,.1f} | |")


if __name__ == "__main__":
    main()
