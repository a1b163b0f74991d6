export const totals = { rounds: 0 }; // totals
let serial = 0; // serial

export const nextSerial = () => ++serial;
