/** Lays the flame graph out in rows of boxes, and paints them. */
import { colour, fitText, FONT, mixedColour, resolveColour } from "views/page/common/canvas.js";
import { isRuntime } from "views/page/data/kinds.js";
import { shorterNames } from "views/page/data/names.js";
import { hashName } from "views/page/scene/tree.js";

/** @import { Scene } from "views/page/scene/scene.js" */
/** @import { Tree, TreeNode } from "views/page/scene/tree.js" */

/**
 * A box is a node, or with `rest` the run of siblings that are each too narrow to draw.
 * @typedef {object} Box
 * @property {TreeNode} node
 * @property {number} x
 * @property {number} width
 * @property {TreeNode[]} [rest]
 * @property {import("views/page/scene/search.js").Matches} [search] what `matchedSize` was found for
 * @property {number} [matchedSize]
 */

/** @typedef {ReturnType<typeof backdropOf>} Backdrop */

export const ROW_HEIGHT = 18;
const NARROWEST_BOX = 1.5;
const NARROWEST_LABEL = 26;
const PADDING = 4;
/** A diff's colour is full when one side is three times the other. */
const FULL_CHANGE = 0.5;

/**
 * What painting needs of the scene, read once rather than for each of thousands of boxes.
 * @param {Scene} scene
 */
export function backdropOf({ model, tree, selection, matches, zoomed, memo, theme }) {
    /** @type {string[]} by frame */
    const colours = memo.get("frame colours", [theme], () => []);
    return { model, tree, selection, matches, zoomed, colours };
}

/**
 * @param {Tree} tree
 * @param {TreeNode} zoomed
 * @param {number} width
 */
export function layOut(tree, zoomed, width) {
    /** @type {Box[][]} */
    const rows = [];
    for (let /** @type {TreeNode | null} */ node = zoomed; node; node = node.parent) {
        rows[node.depth] = [{ node, x: 0, width }];
    }
    const scale = width / zoomed.size;
    for (;;) {
        const row = rows[rows.length - 1].flatMap((box) =>
            box.rest ? [] : childBoxes(tree.children(box.node), box.x, scale),
        );
        if (!row.length) return rows;
        rows.push(row);
    }
}

/** @param {TreeNode[]} nodes */
function totalSize(nodes) {
    return nodes.reduce((sum, node) => sum + node.size, 0);
}

/**
 * @param {TreeNode[]} children
 * @param {number} x
 * @param {number} scale
 */
function childBoxes(children, x, scale) {
    /** @type {Box[]} */
    const boxes = [];
    for (const node of children) {
        const width = node.size * scale;
        if (width < NARROWEST_BOX) {
            const rest = children.slice(boxes.length);
            boxes.push({ node, x, width: totalSize(rest) * scale, rest });
            break;
        }
        boxes.push({ node, x, width });
        x += width;
    }
    return boxes;
}

/**
 * @param {Backdrop} backdrop
 * @param {Box} box
 */
function boxColour(backdrop, { node, rest }) {
    if (rest) return colour("frame-rest");
    if (backdrop.matches?.hasFrame(node.frame)) return colour("match");
    if (backdrop.model.isDiff) {
        const change = node.cost.change / node.size;
        const strength = Math.round(10 * Math.min(1, Math.abs(change) / FULL_CHANGE));
        return mixedColour(change > 0 ? "more" : "less", 10 * strength, "frame-note");
    }
    if (!node.parent) return colour("frame-note");
    return (backdrop.colours[node.frame] ??= frameColour(backdrop, node));
}

/**
 * Frames from one package, file or binary share a hue, and differ a little in strength.
 * @param {Backdrop} backdrop
 * @param {TreeNode} node
 */
function frameColour(backdrop, node) {
    const { kind, inlined, file, binary } = backdrop.model.frames[node.frame];
    const family = kind === "go" ? file.slice(0, file.lastIndexOf("/")) : file || binary;
    // The hues of the runtimes lie close to others.
    const turn = (isRuntime(kind) ? 2 : 5) * ((hashName(family) % 7) - 3);
    const strength = (inlined ? 54 : 100) - 6 * (hashName(backdrop.tree.name(node)) % 3);
    const hue = `oklch(from var(--frame-${kind}) l c calc(h + ${turn}))`;
    return resolveColour(`color-mix(in srgb, ${hue} ${strength}%, var(--background))`);
}

/**
 * Marks the part of a run of narrow frames that leads to a match, which would otherwise be unseen.
 * @param {CanvasRenderingContext2D} context
 * @param {Backdrop} backdrop
 * @param {Box} box
 * @param {number} y
 */
function paintHiddenMatches(context, { tree, matches }, box, y) {
    if (!box.rest || !matches) return;
    if (box.search !== matches) {
        box.search = matches;
        box.matchedSize = box.rest.reduce(
            (sum, node) => sum + tree.sizeLeadingTo(node, matches),
            0,
        );
    }
    if (!box.matchedSize) return;
    const width = Math.max(0.5, (box.matchedSize * box.width) / totalSize(box.rest));
    context.fillStyle = colour("match");
    context.fillRect(box.x, y, width, ROW_HEIGHT - 1);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {import("views/page/data/model.js").Model} model
 * @param {number} id a function
 * @param {number} room
 */
function shorten(context, model, id, room) {
    const names = shorterNames(model.shortNames[id], model.homes[id].kind);
    // Where a name is shared, what tells its owner matters more than its scope.
    const forms = model.qualifiers[id]
        ? [...names.map((name) => model.title(id, name)), ...names]
        : names;
    const fitting = forms.slice(0, -1).find((form) => context.measureText(form).width <= room);
    return fitting ?? fitText(context, forms[forms.length - 1], room);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Backdrop} backdrop
 * @param {Box} box
 * @param {number} y
 */
function paintLabel(context, { model, tree, selection }, { node, x, width, rest }, y) {
    const room = width - 2 * PADDING;
    const name = rest ? `${rest.length} more` : tree.name(node);
    const frame = rest ? undefined : model.frames[node.frame];
    context.font = frame?.inlined ? `italic ${FONT}` : FONT;
    context.fillStyle = colour("frame-text");
    const spare = room - context.measureText(name).width;
    const text =
        spare < 0 && frame
            ? shorten(context, model, frame.function, room)
            : fitText(context, name, room);
    context.fillText(text, x + PADDING, y + ROW_HEIGHT / 2);
    if (rest || spare < 60) return;
    context.font = FONT;
    context.textAlign = "right";
    context.globalAlpha *= 0.7;
    context.fillText(selection.share(node.cost), x + width - PADDING, y + ROW_HEIGHT / 2);
    context.textAlign = "left";
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Backdrop} backdrop
 * @param {Box} box
 * @param {number} y
 */
export function paintBox(context, backdrop, box, y) {
    const { node, x, width } = box;
    const isFaded = backdrop.matches
        ? !backdrop.matches.hasFrame(node.frame)
        : node.depth < backdrop.zoomed.depth;
    context.globalAlpha = isFaded ? 0.4 : 1;
    context.fillStyle = boxColour(backdrop, box);
    context.fillRect(x, y, width - Math.min(1, width / 4), ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    paintHiddenMatches(context, backdrop, box, y);
    context.globalAlpha = isFaded ? 0.7 : 1;
    if (width >= NARROWEST_LABEL) paintLabel(context, backdrop, box, y);
    context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {number} y
 * @param {string} colourName
 * @param {number} thickness
 */
export function outlineBox(context, { x, width }, y, colourName, thickness) {
    context.strokeStyle = colour(colourName);
    context.lineWidth = thickness;
    const [across, down] = [Math.max(0, width - 1 - thickness), ROW_HEIGHT - 1 - thickness];
    context.strokeRect(x + thickness / 2, y + thickness / 2, across, down);
}
