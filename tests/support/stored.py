"""Putting tasks straight into a database."""

from deputize.storage.reader import Reader
from deputize.storage.writer import Writer
from deputize.tasks.lifecycle import Lifecycle


def lifecycle_of(database):
    return Lifecycle(Reader(database), Writer(database))
