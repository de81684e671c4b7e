"""Result folders of MCAT, PORPOISE, SurvPath and MMP."""

from survcal.readers.folders.trees import read_folders, result_files

__all__ = ["read_folders", "result_files"]
