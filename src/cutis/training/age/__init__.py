"""The recipe of the apparent-age network: `python -m cutis.training.age WORK_FOLDER`."""
