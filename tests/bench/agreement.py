"""Whether a profile's hottest functions have the shares that another profiler gives them."""
from collections import Counter

from measuring import print_row


def shares(stacks):
    """Takes each stack's functions, outermost first, with a count. Gives total and self shares."""
    total, own = Counter(), Counter()
    everything = sum(count for _, count in stacks)
    for names, count in stacks:
        total.update(dict.fromkeys(names, count / everything))
        own.update(dict.fromkeys(names[-1:], count / everything))
    return total, own


def print_agreement(what, profile, our_stacks, peer_name, peer_stacks):
    ours, _ = shares(our_stacks)
    total, own = shares(peer_stacks)
    hottest = {name for order in (total, own) for name, _ in order.most_common(20)}
    worst = max(hottest, key=lambda name: abs(ours[name] - total[name]))
    points = 100 * abs(ours[worst] - total[worst])
    print_row(f"Of {what}'s hottest functions, the least alike: `{worst}`",
              f"{ours[worst]:.1%}; {profile.stats['whole_share']:.1%} of stacks whole",
              f"{peer_name}: {total[worst]:.1%}", f"{points:.1f} points apart", "within 3",
              points <= 3)
