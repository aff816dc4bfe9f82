import { readSwitch } from '../../../nodes/shared/parameters/readValue';

test.each([true, 1, 3, 'TRUE', ' yes ', 'Y', 'on'])('%j is on', (value) =>
	expect(readSwitch(value)).toBe(true),
);

test.each([false, 0, '0', 'False', 'no', 'N', 'off'])('%j is off', (value) =>
	expect(readSwitch(value, true)).toBe(false),
);

test.each([undefined, null, ' '])('%j is the default', (value) =>
	expect([readSwitch(value), readSwitch(value, true)]).toEqual([false, true]),
);

test.each(['nein', 'FALSCH', '-', NaN, {}])('%j is refused', (value) =>
	expect(() => readSwitch(value)).toThrow('neither true nor false'),
);
