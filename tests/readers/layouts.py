"""Result folders laid out as MCAT, SurvPath and MMP write them."""

import json
import pickle

import numpy as np

from tests.readers.tables import write

MCAT_RUN = "tcga_blca_MCAT_nll_surv_a0.0_5foldcv_gc32_concat_s1"
SURVPATH_RUN = (
    "tcga_brca__nll_surv_a0.5_lr5e-04_l2Weight_0.0001_5foldcv_b1_survival_months_dss_dim1_768"
    "_patches_4096_wsiDim_256_epochs_2_fusion_None_modality_survpath_pathT_combine"
)


def fold_patients(fold):
    """Four patients a fold. Over five folds the times are 1 to 20, and odd times are events."""
    return [(f"TCGA-AA-{t:04}", float(t), float(t % 2 == 0)) for t in range(fold + 1, 21, 5)]


def mcat(root, name=MCAT_RUN, folds=range(5), file="split_latest_val", risk=float, protocol=3):
    for fold in folds:
        records = {
            patient: {
                "slide_id": np.array(patient),
                "risk": risk(-time / 8),
                "disc_label": 1,
                "survival": time,
                "censorship": censorship,
            }
            for patient, time, censorship in fold_patients(fold)
        }
        write(root / name, pickle.dumps(records, protocol), f"{file}_{fold}_results.pkl")
    return root / name


def survpath(root, folds=range(5), protocol=4):
    for fold in folds:
        records = {
            patient: {
                "time": np.float32(time),
                "risk": np.float32(-time / 8),
                "censorship": np.float32(censorship),
                "logits": np.zeros(4, np.float32),
                "clinical": [("II", "N/A", "IDC")],
            }
            for patient, time, censorship in fold_patients(fold)
        }
        write(root / SURVPATH_RUN, pickle.dumps(records, protocol), f"split_{fold}_results.pkl")
    return root / SURVPATH_RUN


def mmp_results(fold, scale=1.0):
    patients, months, censorship = zip(*fold_patients(fold), strict=True)
    return {
        "sample_ids": np.array(patients, dtype=object),
        "all_risk_scores": np.exp(-scale * np.array(months, np.float32) / 8),
        "all_censorships": np.array(censorship, np.float32),
        "all_event_times": np.array(months) * 30.44,
        "all_omic_attn": np.zeros((4, 5, 5), np.float32),
    }


def mmp(root, stamp="24-05-01-10-00-00", folds=range(5), scale=1.0, dumps=False, **config):
    for fold in folds:
        split = f"TCGA_BLCA_overall_survival_k={fold}"
        experiment = f"{split}__PANTHER_default__feats_h5"
        folder = root / "BLCA_survival" / f"k={fold}" / experiment / f"{experiment}__{stamp}"
        settings = {"loss_fn": "cox", "target_col": "dss_survival_days", "lr": 1e-4} | config
        settings |= {"split_dir": f"survival/{split}", "split_k": fold, "results_dir": str(folder)}
        write(folder, json.dumps(settings), "config.json")
        write(folder, pickle.dumps(mmp_results(fold, scale), 4), "test_results.pkl")
        if dumps:
            write(folder, pickle.dumps({"train": mmp_results((fold + 1) % 5)}, 4), "all_dumps.h5")
    return root / "BLCA_survival"
