"""Dask and scikit-learn run their own work on a pool."""

import os

import pytest

import farcall
from support.scripts import needs


@needs("dask")
def test_dask_takes_a_pool_as_its_scheduler(scripts):
    def compute():
        import dask
        import dask.array

        with farcall.Pool(2) as pool:
            grid = dask.array.arange(1_000_000, chunks=100_000)
            assert (grid * 2).sum().compute(scheduler=pool) == 999_999_000_000
            where = [dask.delayed(lambda _: farcall.worker().id)(k) for k in range(8)]
            assert set(dask.compute(*where, scheduler=pool)) <= {0, 1}
            with pytest.raises(ZeroDivisionError):
                dask.delayed(divmod)(1, 0).compute(scheduler=pool)

    scripts.run(compute)


@needs("sklearn")
def test_scikit_learn_searches_on_a_pool(scripts):
    def search():
        import joblib
        from sklearn.datasets import load_iris
        from sklearn.model_selection import GridSearchCV, cross_val_score
        from sklearn.svm import SVC

        x, y = load_iris(return_X_y=True)
        here = GridSearchCV(SVC(), {"C": [0.01, 1, 100]}).fit(x, y)
        with farcall.Pool() as pool, joblib.parallel_config(backend="farcall", pool=pool):
            there = GridSearchCV(SVC(), {"C": [0.01, 1, 100]}).fit(x, y)
            processes = cross_val_score(SVC(), x, y, scoring=lambda *_: os.getpid())
            assert set(processes) == {pool.submit(os.getpid).result()}
        scores = "mean_test_score"
        assert there.cv_results_[scores].tolist() == here.cv_results_[scores].tolist()

    scripts.run(search)


@needs("joblib")
def test_joblib_may_be_imported_first_and_hears_of_failures(scripts, tmp_path):
    def fail():
        import threading
        import time

        import joblib

        with farcall.Pool(2) as pool, joblib.parallel_config(backend="farcall", pool=pool):
            with pytest.raises(TypeError):
                joblib.Parallel()(joblib.delayed(time.sleep)(k) for k in ["x", 1000, 1000])
            with pytest.raises(TypeError, match="lock"):
                joblib.Parallel()(joblib.delayed(str)(k) for k in [*range(50), threading.Lock()])
            assert joblib.Parallel()(joblib.delayed(abs)(-k) for k in range(99)) == list(range(99))

    (tmp_path / "sitecustomize.py").write_text("import joblib\n")
    scripts.run(fail, env={"PYTHONPATH": f"{scripts.variables['PYTHONPATH']}:{tmp_path}"})
