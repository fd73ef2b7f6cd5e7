"""Every statement of a certificate, held against exact arithmetic on small random problems.

cases.py, data.py   the problems: a seed gives one, as plain data
rationals.py, kernels.py, forms.py, optima.py, logistic.py
                    the oracle, which imports nothing of svmqp
answers.py          answers near the optimum, and the exact facts about any answer
fields.py           a check for each field of a certificate
sentences.py        a check for each sentence that svmqp may print
trial.py            all of this for one seed
"""
