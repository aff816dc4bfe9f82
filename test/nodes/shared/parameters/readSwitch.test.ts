import { readSwitch } from '../../../../nodes/shared/parameters/readValue';

test.each([true, 1, 3, 'TRUE', ' yes ', 'Y', 'on'])('%j is on', (value) =>
	expect(readSwitch(value, 'Reply All')).toBe(true),
);

test.each([false, 0, '0', 'False', 'no', 'N', 'off'])('%j is off', (value) =>
	expect(readSwitch(value, 'Reply All', true)).toBe(false),
);

test.each([undefined, null, ' '])('%j is the default', (value) =>
	expect([readSwitch(value, 'Reply All'), readSwitch(value, 'Reply All', true)]).toEqual([
		false,
		true,
	]),
);

test.each(['nein', 'FALSCH', '-', NaN, {}])('%j is refused', (value) =>
	expect(() => readSwitch(value, 'Reply All')).toThrow(`'Reply All' cannot be "${value}"`),
);
