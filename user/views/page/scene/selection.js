/** The samples that pass the filters, summed by stack. Every figure on the page comes from here. */
import { formatShare, formatValue, isTime, unitSize, withSign } from "views/page/common/format.js";

/** @import { Label, Model, Recording, ValueType } from "views/page/data/model.js" */
/** @import { Cut } from "views/page/scene/cut.js" */
/** @import { State } from "views/page/scene/state.js" */

/** A weight in the profile, and the same thing's weight in the base. */
export class Cost {
    constructor(value = 0, base = 0) {
        this.value = value;
        this.base = base;
    }

    /** @param {Cost} other */
    add(other) {
        this.value += other.value;
        this.base += other.base;
    }

    /** Without a base, this is the value. */
    get change() {
        return this.value - this.base;
    }

    get size() {
        return Math.abs(this.value) + Math.abs(this.base);
    }
}

/** One stack's cost. It is `stacks.items` from `start` up to `end`. */
export class Entry extends Cost {
    /**
     * @param {Cut} cut
     * @param {number} stack
     * @param {number} group the frame of its label when the graph is split, or -1
     */
    constructor(cut, stack, group) {
        super();
        this.stack = stack;
        this.start = cut.starts[stack];
        this.end = cut.ends[stack];
        this.group = group;
    }
}

/**
 * Which label sets pass the filters.
 * @param {Model} model
 * @param {State["labels"]} filters
 */
export function passingSets(model, filters) {
    const wanted = filters.map(([key, value]) => model.labelIds.get(key)?.get(value) ?? -1);
    return Array.from({ length: model.labelSets.count }, (_, set) =>
        wanted.every((id) => model.labelSets.get(set).includes(id)),
    );
}

/**
 * Each sample's weight within a range. Time is cut at the range's edges; anything else counts
 * where it starts.
 * @param {Recording} recording
 * @param {ValueType} type
 * @param {number[]} range
 */
function weigh({ types, values, times, lengths }, type, range) {
    const column = types.findIndex(({ name }) => name === type.name);
    const scale = unitSize(types[column].unit) / unitSize(type.unit);
    const [from, to] = range.map((seconds) => seconds * 1e9);
    const divisible = isTime(type.unit);
    return times.map((time, sample) => {
        const weight = scale * values[sample * types.length + column];
        if (!range.length) return weight;
        if (!(time < to && time + lengths[sample] > from)) return 0;
        if (!divisible) return time >= from ? weight : 0;
        const overlap = Math.min(to, time + lengths[sample]) - Math.max(from, time);
        return (weight * overlap) / lengths[sample];
    });
}

export class Selection {
    /**
     * @param {Cut} cut
     * @param {State} state
     * @param {number[]} groups by label set
     * @param {Uint8Array | null} focused by stack
     */
    constructor(cut, state, groups, focused) {
        const { model } = cut;
        this.cut = cut;
        this.model = model;
        this.filters = state.labels;
        this.type = model.findType(state.type) ?? model.defaultType;
        /** @type {Entry[]} */
        this.entries = [];
        /** The profile's weight by label set: under every filter but those by label. */
        this.setWeights = new Float64Array(model.labelSets.count);
        this.total = new Cost();
        const [profile] = model.recordings;
        this.unfiltered = 0;
        const column = profile.types.indexOf(this.type);
        for (let at = column; at < profile.values.length; at += profile.types.length) {
            this.unfiltered += profile.values[at];
        }

        const unfocused = this.gather(state, groups, focused);
        // Were the focus scaled to its own total, it could never be seen to change.
        if (state.scaled && unfocused.base) {
            for (const entry of this.entries) entry.base *= unfocused.value / unfocused.base;
        }
        for (const entry of this.entries) this.total.add(entry);
        if (state.scaled && unfocused.base && !focused) this.total.base = this.total.value;
    }

    /**
     * @param {State} state
     * @param {number[]} groups
     * @param {Uint8Array | null} focused
     * @returns {Cost} the total that there would be without the focus
     */
    gather({ range, labels }, groups, focused) {
        const { model, cut } = this;
        const passing = passingSets(model, labels);
        const unfocused = new Cost();
        /** @type {(Entry | undefined)[]} by stack, for the first group that has it */
        const firsts = new Array(model.stacks.count);
        /** @type {Map<number, Entry>} */
        const others = new Map();
        const add = (/** @type {number} */ stack, /** @type {number} */ group) =>
            this.entries[this.entries.push(new Entry(cut, stack, group)) - 1];
        model.recordings.forEach((recording, isBase) => {
            const side = isBase ? "base" : "value";
            weigh(recording, this.type, model.span ? range : []).forEach((weight, sample) => {
                const set = recording.labelSets[sample];
                const stack = recording.stacks[sample];
                if (passing[set]) unfocused[side] += weight;
                if (!weight || (focused && !focused[stack])) return;
                if (!isBase) this.setWeights[set] += weight;
                if (!passing[set]) return;
                let entry = (firsts[stack] ??= add(stack, groups[set]));
                if (entry.group !== groups[set]) {
                    const key = stack + groups[set] * model.stacks.count;
                    entry = others.get(key) ?? add(stack, groups[set]);
                    others.set(key, entry);
                }
                entry[side] += weight;
            });
        });
        return unfocused;
    }

    /**
     * The weight of each value of a label, under every filter but the label's own.
     * @param {string} key
     */
    weightsByLabel(key) {
        const others = this.filters.filter(([other]) => other !== key);
        /** @type {Map<Label, {weight: number, sets: [set: number, weight: number][]}>} */
        const values = new Map();
        let total = 0;
        passingSets(this.model, others).forEach((passes, set) => {
            if (!passes) return;
            total += this.setWeights[set];
            const label = this.model.findLabel(set, key);
            if (!label) return;
            const value = values.get(label) ?? { weight: 0, sets: [] };
            value.weight += this.setWeights[set];
            value.sets.push([set, this.setWeights[set]]);
            values.set(label, value);
        });
        return { values, total };
    }

    /** @param {number} value */
    format(value) {
        return formatValue(value, this.type.unit);
    }

    /**
     * A cost's amount: in a diff, how much it changed.
     * @param {Cost} cost
     */
    amount({ change }) {
        return this.model.isDiff ? withSign(change, this.format(change)) : this.format(change);
    }

    /**
     * A cost's share of the total: in a diff, its change as a share of the base's total.
     * @param {Cost} cost
     */
    share({ change }) {
        const text = formatShare(change, this.whole);
        return this.model.isDiff ? withSign(change, text) : text;
    }

    get whole() {
        return this.total.base || this.total.value;
    }

    /** @param {Cost} cost */
    describe(cost) {
        const text = `${this.amount(cost)} (${this.share(cost)})`;
        if (!this.model.isDiff) return text;
        return `${this.format(cost.base)} → ${this.format(cost.value)}, ${text}`;
    }
}
