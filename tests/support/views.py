"""Reading what a Qt view shows."""


def rows_of(view):
    model = view.model()
    columns = range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]
