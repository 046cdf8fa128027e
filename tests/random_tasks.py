"""Random task files, for property tests."""

from hypothesis import strategies as st

TENTHS = st.integers(0, 10)


@st.composite
def task_texts(draw, max_stages=4, max_options=4):
    """A sound file: trials may end at any stage, skip one, and offer one name in several states."""
    depth = draw(st.integers(1, max_stages))
    layers = [["start"]]
    layers += [[f"s{k}{n}" for n in range(draw(st.integers(1, 2)))] for k in range(1, depth)]
    lines = []
    for k, layer in enumerate(layers):
        later = [state for following in layers[k + 1 :] for state in following]
        for state in layer:
            count = draw(st.integers(2, max_options))
            prefix = draw(st.sampled_from([state, "any"]))
            lines.append(f"[states.{state}.options]")
            for n in range(count):
                if later and state == layer[0] and n == 0:
                    reached = layers[k + 1]  # so that somebody reaches each state
                elif later and draw(st.booleans()):
                    reached = draw(st.lists(st.sampled_from(later), unique=True, max_size=2))
                else:
                    reached = []
                lines.append(f"{prefix}_{n} = {{ {_outcomes(draw, reached)} }}")
    return "\n".join(lines) + "\n"


def _outcomes(draw, reached):
    if not reached:
        return f"win = {draw(TENTHS) / 10}"
    if len(reached) == 1:
        return f'next = "{reached[0]}"'
    share = draw(st.integers(1, 9))
    return f"next = {{ {reached[0]} = {share / 10}, {reached[1]} = {(10 - share) / 10} }}"
