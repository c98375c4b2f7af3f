import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def render_and_close():
    """Some faults, such as bad TeX in a label, show only when a figure is drawn."""
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")
