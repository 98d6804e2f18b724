from cores import Wires, make_node


def test_two_radios_with_one_address_are_both_named_by_everyone_who_hears_them():
    wires = Wires(make_node(0), make_node(1), make_node(1, radio=9)).run(10)
    warning = "two nodes have the address 10.77.0.2: 02:00:00:00:00:02 and 02:00:00:00:00:0a"
    assert [node.clones.warnings(wires.now) for node in wires.nodes] == [[warning]] * 3


def test_a_replaced_radio_is_no_clone():
    wires = Wires(make_node(0), make_node(1)).run(5)
    wires.nodes[1] = make_node(1, now=wires.now, radio=9)
    assert wires.run(5).nodes[0].clones.warnings(wires.now) == []
