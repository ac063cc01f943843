"""A Flask application whose one page spends its time in Python, in a template and in NumPy."""
import flask
import numpy

app = flask.Flask(__name__)
TABLE = app.jinja_env.from_string("{% for row in rows %}<td>{{ row }}</td>{% endfor %}")
HISTORY = numpy.random.default_rng(1).random(300000)


def price():
    return sum(number * 7 % 11 for number in range(100000))


def render():
    return TABLE.render(rows=range(4000))


def forecast():
    return numpy.sort(HISTORY)[0]


@app.route("/")
def page():
    return f"{price()} {forecast()} {len(render())}"
