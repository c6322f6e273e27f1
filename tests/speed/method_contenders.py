"""One library's side of `methods`: fit, then predict the target. All get the same rows, settings and classifier."""

import json
import sys
import time

import numpy as np

DIMENSIONS, ROUNDS = 30, 20
TRANSPORT = {
    "ot-sinkhorn": {"reg": 0.1},
    "ot-lpl1": {"reg": 0.1, "eta": 0.1},
    "ot-group-lasso": {"reg": 0.03, "eta": 1.0},
}


def ours(method, xs, ys, xt, xl, yl):
    import torch

    from lightning_modules.method import Domains, fit
    from lightning_modules.registry import method_class

    domains = Domains(*map(torch.from_numpy, (xs, ys, xt, xl, yl)))
    if method == "tradaboost":
        settings = {"rounds": ROUNDS, "corrected": False, "even_start": False}
    else:
        domains = Domains(*domains[:3])
        settings = {"scale": "max"} | TRANSPORT.get(method, {}) if "ot-" in method else {"dimensions": DIMENSIONS}
        settings["classifier"] = "nearest"
    return fit(method_class(method)(int(ys.max()) + 1, **settings), domains)(domains.target).argmax(1).numpy()


def skada(method, xs, ys, xt, xl, yl):
    import skada
    from sklearn.neighbors import KNeighborsClassifier

    reg, eta = map(TRANSPORT.get(method, {}).get, ("reg", "eta"))
    adapter = {
        "tca": lambda: skada.TransferComponentAnalysisAdapter("linear", DIMENSIONS),
        "sa": lambda: skada.SubspaceAlignmentAdapter(DIMENSIONS, random_state=0),
        "ot-exact": lambda: skada.OTMappingAdapter(max_iter=10**9),  # its default stops short of the optimal plan
        "ot-sinkhorn": lambda: skada.EntropicOTMappingAdapter(reg_e=reg),
        "ot-lpl1": lambda: skada.ClassRegularizerOTMappingAdapter(reg_e=reg, reg_cl=eta, norm="lpl1"),
        "ot-group-lasso": lambda: skada.ClassRegularizerOTMappingAdapter(reg_e=reg, reg_cl=eta, norm="l1l2"),
    }[method]()
    labels, domain = np.r_[ys, np.full(len(xt), -1)], np.repeat([1, -2], [len(xs), len(xt)])
    moved = adapter.fit_transform(np.r_[xs, xt], labels, sample_domain=domain)
    return KNeighborsClassifier(1).fit(moved[: len(xs)], ys).predict(moved[len(xs) :])


def adapt(method, xs, ys, xt, xl, yl):
    from adapt.feature_based import SA, TCA
    from adapt.instance_based import TrAdaBoost
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier

    if method == "tradaboost":  # our learner: C = 10 on centred rows of unit mean square length
        centre, scale = xs.mean(0), np.sqrt(xs.var(0).sum())
        xs, xt, xl = ((rows - centre) / scale for rows in (xs, xt, xl))
        model = TrAdaBoost(LogisticRegression(alpha=0.1), xl, yl, n_estimators=ROUNDS, verbose=0)
    elif method == "tca":
        model = TCA(KNeighborsClassifier(1), xt, DIMENSIONS, kernel="linear", verbose=0)
    else:
        model = SA(KNeighborsClassifier(1), xt, DIMENSIONS, verbose=0)
    return model.fit(xs, ys).predict(xt)


def main():
    library = {"ours": ours, "skada": skada, "adapt": adapt}[sys.argv[1]]
    for method, path in map(json.loads, sys.stdin):
        task = dict(np.load(path))
        truth = task.pop("yt")
        library(method, **{name: rows[:: max(len(rows) // 100, 1)].copy() for name, rows in task.items()})
        time.sleep(0.2)  # for the last contender's threads to stop spinning
        print(flush=True)
        start = time.perf_counter()
        predictions = library(method, **task)
        seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds, "accuracy": (predictions == truth).mean()}), flush=True)


if __name__ == "__main__":
    main()
