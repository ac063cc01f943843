/** What the labels that bpfprof sets mean to the page. */

/** @import { Label, Model, Recording } from "views/page/data/model.js" */

const FIRST_KEYS = [
    "service",
    "process",
    "pid",
    "thread",
    "tid",
    "state",
    "wait",
    "waker",
    "wait_object",
];
/** The labels that name a program, the best first. */
export const PROGRAM_KEYS = ["service", "process"];
/** With more than this, a program has the profile to itself, but for a wrapper or a helper. */
const SOLE_SHARE = 0.98;

/**
 * The keys by which samples differ.
 * @param {Model} model
 */
export function tellingKeys(model) {
    const sets = Array.from({ length: model.labelSets.count }, (_, set) => set);
    const keys = new Set([...FIRST_KEYS, ...[...model.labelIds.keys()].sort()]);
    return [...keys].filter((key) => {
        const count = model.labelIds.get(key)?.size ?? 0;
        return count > 1 || (count === 1 && sets.some((set) => !model.findLabel(set, key)));
    });
}

/**
 * A label set's label with the first of these keys that it has.
 * @param {Model} model
 * @param {number} set
 * @param {string[]} keys
 */
function firstLabel(model, set, keys) {
    return keys.map((key) => model.findLabel(set, key)).find(Boolean);
}

/**
 * The label under which most was spent. A thread may be renamed or exec, and so have several.
 * @param {Model} model
 * @param {Iterable<[set: number, weight: number]>} weights
 * @param {string[]} keys
 */
export function heaviestLabel(model, weights, keys) {
    /** @type {Map<Label | undefined, number>} */
    const sums = new Map();
    let [best, total] = [/** @type {Label | undefined} */ (undefined), 0];
    for (const [set, weight] of weights) {
        const label = firstLabel(model, set, keys);
        const sum = (sums.get(label) ?? 0) + Math.abs(weight);
        sums.set(label, sum);
        total += Math.abs(weight);
        if (label && (!best || sum > (sums.get(best) ?? 0))) best = label;
    }
    return { label: best, share: (sums.get(best) ?? 0) / total };
}

/**
 * For each label set, the frame that its stacks start with when split by a key, or -1.
 * @param {Model} model
 * @param {string} key
 */
export function groupsBy(model, key) {
    const others = model.unlabelled.get(key);
    const keys = key === PROGRAM_KEYS[0] ? PROGRAM_KEYS : [key];
    return Array.from({ length: model.labelSets.count }, (_, set) =>
        others === undefined ? -1 : (firstLabel(model, set, keys)?.frame ?? others),
    );
}

/**
 * @param {Model} model
 * @param {Recording} recording
 */
function weighSets(model, { labelSets, values, types }) {
    const column = types.findIndex(({ name }) => name === model.defaultType.name);
    const weights = new Float64Array(model.labelSets.count);
    labelSets.forEach((set, sample) => (weights[set] += values[sample * types.length + column]));
    return [...weights.entries()].filter(([, weight]) => weight);
}

/**
 * Whether `--group-by` has put the label in the stacks already.
 * @param {Model} model
 * @param {Label} label
 */
function isInStacks(model, label) {
    return model.homes.some(({ name, kind }) => kind === "note" && name === label.text);
}

/**
 * The key by which the flame graph is split at first: several programs have a tree each.
 * @param {Model} model
 */
export function firstSplit(model) {
    const key = PROGRAM_KEYS.find((candidate) => model.labelIds.has(candidate));
    if (!key) return "";
    const [profile, base] = model.recordings.map((recording) => weighSets(model, recording));
    const { label, share } = heaviestLabel(model, profile, PROGRAM_KEYS);
    if (!label || share > SOLE_SHARE) return "";
    const process = heaviestLabel(model, profile, ["process"]).label;
    if (isInStacks(model, label) || (process && isInStacks(model, process))) return "";
    // A program that was renamed would be compared with nothing.
    const isInBase = base?.some(([set]) => firstLabel(model, set, PROGRAM_KEYS) === label) ?? true;
    return isInBase ? key : "";
}
