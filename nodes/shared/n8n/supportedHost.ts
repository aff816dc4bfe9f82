import type { RequestHelperFunctions } from 'n8n-workflow';

import { MailError } from '../../mail/errors';

const OLDEST_N8N = '2.39.6';

export type HostHelpers = Partial<Pick<RequestHelperFunctions, 'getSecureEgressFilter'>>;

/**
 * n8n does not tell a node its version. Of all that Mailroom needs, the last to arrive was a
 * network policy that can judge a bare host whether or not the protection is on.
 */
export function assertSupportedHost(
	helpers: HostHelpers,
): asserts helpers is Required<HostHelpers> {
	if (helpers.getSecureEgressFilter?.()?.validateConnectionHost) return;
	throw new MailError('HOST_UNSUPPORTED', `Mailroom needs n8n ${OLDEST_N8N} or later`, {
		advice: 'Update n8n to its latest release.',
	});
}
