"""The recipe of the skin-mask network: `python -m cutis.training.skin_mask WORK_FOLDER`."""
