import { lookup } from 'node:dns';

import { Mailroom } from '../../nodes/Mailroom/Mailroom.node';
import { MailroomSend } from '../../nodes/MailroomSend/MailroomSend.node';
import { MailroomTrigger } from '../../nodes/MailroomTrigger/MailroomTrigger.node';
import { credentialTest } from '../../nodes/shared/account/credentialTests';
import { fakeHost } from '../support/fakeHost';

const mockHookContext = jest.fn();
jest.mock('n8n-core', () => ({ HookContext: mockHookContext }));

const NEEDS = 'Mailroom needs n8n 2.39.6 or later';
const REFUSAL = {
	message: expect.stringContaining(NEEDS),
	context: { code: 'HOST_UNSUPPORTED' },
};

describe.each([
	['2.27, which has no network policy for nodes', undefined],
	['2.37, which has none while the protection is off', () => undefined],
	['2.39.5, whose policy cannot judge a host', () => ({ createSecureLookup: () => lookup })],
])('on n8n %s', (_, getSecureEgressFilter) => {
	const helpers = { getSecureEgressFilter };

	test.each([
		['Mailroom, even where it connects nowhere,', new Mailroom(), { operation: 'parse' }],
		['Mailroom Send', new MailroomSend(), {}],
		['Mailroom Trigger', new MailroomTrigger(), {}],
	])('%s does not run', async (_name, node, parameters) => {
		await expect(fakeHost(node, { helpers, parameters }).run()).rejects.toMatchObject(REFUSAL);
	});

	test('Mailroom Trigger cannot be published', async () => {
		const node = new MailroomTrigger();
		const host = { ...fakeHost(node, { helpers }).host, getMode: () => 'trigger' };
		await expect(node.trigger.call(host as any)).rejects.toMatchObject(REFUSAL);
	});

	test.each(Object.keys(credentialTest))('%s fails', async (name) => {
		mockHookContext.mockImplementation(() => ({ helpers }));
		expect(await credentialTest[name].call({} as any, { data: {} } as any)).toEqual({
			status: 'Error',
			message: `${NEEDS}. Update n8n to its latest release. (HOST_UNSUPPORTED)`,
		});
	});
});
