/* global exports */
let laps = 0; // laps

exports.stats = { steps: 0 }; // stats
exports.lap = () => ++laps;
