/** Plain words for the names of sample types and labels, which come from pprof and from Go. */

const TYPES = new Map([
    ["inuse_space", "memory in use"],
    ["inuse_objects", "objects in use"],
    ["alloc_space", "memory allocated"],
    ["alloc_objects", "objects allocated"],
    ["contentions", "number of waits"],
    ["delay", "time waited"],
]);

export const LABEL_MEANINGS = new Map([
    ["bytes", "The size of each object"],
    ["created_at", "The line of the go statement that started the goroutine"],
    ["created_by", "The function that started the goroutine"],
    ["gil", "Whether the thread held Python's global interpreter lock"],
    ["leak", "The goroutine waits on something that no live goroutine can reach"],
    ["pid", "The process's ID"],
    ["tid", "The thread's ID"],
    ["wait", "The kind of thing that it waited for"],
    ["wait_object", "The file, socket or lock that it waited on"],
    ["wait_reason", "What the goroutine waited for, in the words of Go's runtime"],
    ["waited", "The goroutine has waited for at least this long"],
    ["waker", "Who ended the wait"],
]);

/** @param {string} name */
export function explainType(name) {
    return TYPES.has(name) ? `${name} (${TYPES.get(name)})` : name;
}
