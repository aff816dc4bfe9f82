import type * as N8nCore from 'n8n-core';

import type { NetworkPolicy } from '../../mail/net/account';
import { n8nInternal } from './internals';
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

/**
 * n8n gives a credential test no policy, which would let the Test button probe barred hosts. The
 * policy is the same for the whole instance, so a context for no workflow yields it.
 */
export function instanceNetworkPolicy(): NetworkPolicy {
	const HookContext = n8nInternal<typeof N8nCore.HookContext>('HookContext');
	const none = {} as never;
	return networkPolicy(new HookContext(none, none, none, 'internal', 'init').helpers);
}
