import type * as N8nCore from 'n8n-core';

import { MailError } from '../../mail/errors';
import type { NetworkPolicy } from '../../mail/net/account';
import { assertSupportedHost, type HostHelpers } from './supportedHost';

export function networkPolicy(helpers: HostHelpers): NetworkPolicy {
	assertSupportedHost(helpers);
	const filter = helpers.getSecureEgressFilter();
	return {
		checkHost(host): void {
			const result = filter.validateConnectionHost(host);
			if (!result.ok) throw result.error;
		},
		lookup: filter.createSecureLookup(),
	};
}

function helpersOfNoWorkflow(): HostHelpers {
	try {
		// eslint-disable-next-line @typescript-eslint/no-require-imports
		const { HookContext } = require('n8n-core') as typeof N8nCore;
		const none = {} as never;
		return new HookContext(none, none, none, 'internal', 'init').helpers;
	} catch {
		throw new MailError('HOST_UNSUPPORTED', "This n8n's network policy cannot be read here", {
			advice: "Save the credential, and check it with the node's Test Connection operation.",
		});
	}
}

/**
 * n8n gives a credential test no policy, which would let the Test button probe barred hosts. The
 * policy is the same for the whole instance, so a context for no workflow yields it.
 */
export function instanceNetworkPolicy(): NetworkPolicy {
	return networkPolicy(helpersOfNoWorkflow());
}
