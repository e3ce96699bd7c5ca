"""Write the report from MLflow, and then answer any questions of your own with intervals.

    python analysis/make_report.py --out runs

To ask your own, copy this file and list them below. It takes every option of `gemnet report`
(see --help). docs/report.md explains the report and its intervals.
"""

import gemnet

# The dev file or domain that chooses the best model. None is all of dev.
CHOOSE_ON = None

# The arm that contrasts.csv measures every other from, such as "moe". None gives the paper's pairs.
BASELINE = None

# Each question is the gain of one model over another. A model is an arm's name, or a dict of
# labels and settings that fits one model. For example:
#     "Does the gate help?": ("moe", "concat"),
#     "Is a wider CGR better?": (
#         {"arm": "moe", "cgr.hidden": 128},
#         {"arm": "moe", "cgr.hidden": 32},
#     ),
QUESTIONS: dict[str, tuple] = {}

if __name__ == "__main__":
    store = gemnet.run_command("report", choose_on=CHOOSE_ON, baseline=BASELINE)
    if QUESTIONS:
        results = gemnet.load_results(**store)
        for question, (model, baseline) in QUESTIONS.items():
            gains = results.compare(model, baseline)
            print(f"\n{question}\n{gains.round(1).to_string(index=False)}")
