import numpy as np
import pytest

from core.corpora.sentences import read_results, read_texts
from core.errors import EarmarkError
from core.jobs.job import Job, Reporter
from core.jobs.prioritizing import load_scores, run_scoring
from core.prioritize import example
from core.prioritize.inputs import source_at
from core.prioritize.methods import fit
from core.prioritize.plan import not_yet_recorded


def test_a_job_saves_the_methods_scores_for_the_sentences_left():
    files = {"texts": source_at(example.TEXTS), "results": [source_at(example.SEED)]}
    request = files | {"keep_recorded": False, "normalizer": "english", "method": "random", "seed": 3}
    job = Job.create("local", "rank", request)
    run_scoring(job.request, Reporter(job))
    left = not_yet_recorded(read_texts(example.TEXTS), read_results(example.SEED)).rows["text"].tolist()
    np.testing.assert_array_equal(load_scores(job.folder).scores, fit("random", seed=3)(left, np.ones(500)))

    next(job.folder.glob("*.safetensors")).write_text("cut off")
    with pytest.raises(EarmarkError, match="damaged"):
        load_scores(job.folder)
