"""`auto` against Captum and shap, at an equal number of queries: `python -m tests.speed.rivals CORPORA`.

Each rival gets the one window and fill that does best on the validation clips, and then, on each benchmark
clip, as many queries as `auto` took there. Queries are saved in the workspace, so a stopped run goes on.
"""

import argparse
import warnings
from itertools import islice, product

import numpy as np
import pandas as pd
import shap
import torch
from captum.attr import KernelShap, Lime, Occlusion
from core.explain.querying import Querier

from core.ask.asker import answers_folder
from core.edits.masks import SILENCE, Fill
from core.explain.auto.whole import usual_queries
from core.explain.masks import Query
from core.explain.settings import Settings
from core.explain.truth import roc_auc, segment_labels
from core.stats import mean_interval

from .validation import TASKS, benchmark_subjects, validation_subjects

WINDOWS = (1, 3, 5)  # segments
FILLS = {
    "silence": SILENCE,
    "noise": Fill("steady", 1),
}  # auto's own two, so that only the masks and the fit differ
BATCH = 32


def occlusion(score, count, window, queries):
    """It has no use for more queries than a stride of one segment takes."""
    explainer = Occlusion(lambda kept: torch.tensor(score(kept.numpy() > 0)))
    return explainer.attribute(torch.ones(1, count), (window,), perturbations_per_eval=BATCH)[0].numpy()


def by_sampling(method):
    def attribute(score, count, window, queries):
        explainer = method(lambda kept: torch.tensor(score(kept.numpy() > 0)))
        groups = (torch.arange(count) // window)[None]
        options = {"feature_mask": groups, "n_samples": queries, "perturbations_per_eval": BATCH}
        return explainer.attribute(torch.ones(1, count), **options)[0].numpy()

    return attribute


def kernel_explainer(score, count, window, queries):
    groups = np.arange(count) // window
    explainer = shap.KernelExplainer(lambda kept: score(kept[:, groups] > 0), np.zeros((1, groups[-1] + 1)))
    return explainer.shap_values(np.ones(groups[-1] + 1), nsamples=queries - 2, silent=True)[groups]


RIVALS = {
    "Captum Occlusion": occlusion,
    "Captum Lime": by_sampling(Lime),
    "Captum KernelShap": by_sampling(KernelShap),
    "shap KernelExplainer": kernel_explainer,
}


def auc_of(rival, subject, window, fill, queries=None):
    querier = Querier(subject.clip, subject.model, Settings(), answers_folder())
    querier.table.half = True if querier.table.half is None else querier.table.half

    def score(masks):
        asked = [Query(kept, FILLS[fill]) for kept in masks]
        list(querier.fill_table(list({query.key: query for query in asked}.values())))
        return subject.target.score(querier.table.logits(asked))

    torch.manual_seed(0)
    np.random.seed(0)
    curve = RIVALS[rival](
        score, len(querier.segments), window, queries or usual_queries(querier.segments, Settings())
    )
    return roc_auc(segment_labels(subject.truth, querier.segments), curve)


def best_settings(rival, validation):
    def mean_auc(setting):
        by_task = [
            pd.Series([auc_of(rival, each, *setting) for each in subjects]).mean() for subjects in validation
        ]
        print(f"validation, {rival}, {setting}: {np.mean(by_task):.3f}", flush=True)
        return np.mean(by_task)

    return max(product(WINDOWS, FILLS), key=mean_auc)


def main(corpora, validation_clips, rivals):
    validation = [list(islice(validation_subjects(task, corpora), validation_clips)) for task in TASKS]
    chosen = {rival: best_settings(rival, validation) for rival in rivals or RIVALS}
    print(chosen, flush=True)
    rows = [
        {"task": task, "auto": auto.auc(subject.truth)}
        | {rival: auc_of(rival, subject, *setting, auto.queries) for rival, setting in chosen.items()}
        for task in TASKS
        for subject, auto in benchmark_subjects(task, corpora)
    ]
    table = pd.DataFrame(rows).set_index("task")
    means = table.groupby("task", sort=False).mean().T
    print(means.assign(mean=means.mean(axis=1)).round(3).to_string())
    for rival in chosen:
        print(f"auto less {rival}, 95% interval: {np.round(mean_interval(table['auto'] - table[rival]), 3)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora")
    parser.add_argument("--validation-clips", type=int, default=3, help="of each task")
    parser.add_argument("--rival", dest="rivals", action="append", choices=RIVALS, help="default: all")
    warnings.simplefilter("ignore")
    main(**vars(parser.parse_args()))
