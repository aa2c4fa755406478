"""One suite to a module, found by its file name.

A suite is a function `cases(options)` that yields `Case`s. Nothing heavy happens until a case is
built, and tonari is imported only inside the call that is timed:

    def cases(options):
        def build():
            data = datasets.real(options, "letter")  # raises Skip where the file is absent
            return Contest(
                shape=data.shape,
                ours=lambda: choose_k(data),
                peers={"GridSearchCV": lambda: grid_search(data)},
                check=lambda k: None if k == 3 else f"chose k={k}",
            )

        yield Case("letter", build, target=20)

For plain fit + predict, `classify.case` builds all of that from the data and the parameters.
"""
