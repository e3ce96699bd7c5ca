"""Training and scoring one trial. Start with `trial.py`.

`prepare.py` turns sentences into arrays, `plans.py` lists the stages of the training, `loop.py`
runs each stage, and `evaluate.py` scores the best weights.
"""
